"""Which hosts differ from their peers of the same GPU and driver."""
