"""Learning from marks, searched ground and reviews: small heads on the shipped networks' frozen features."""

from skycount_ground.detection.learning.accuracy import Accuracy
from skycount_ground.detection.learning.drafts import Draft, draft, varied
from skycount_ground.detection.learning.learner import Learnt, learn
from skycount_ground.detection.learning.lessons import LearningError, Lesson, Mark

__all__ = ["Accuracy", "Draft", "LearningError", "Learnt", "Lesson", "Mark", "draft", "learn", "varied"]
