"""Which aircraft may connect, and the certificate by which they know the station."""
