"""Teaching a survey its species: the windows that a person marks, and the model that is learnt from them."""
