"""Neural architecture search over the recurrent cell."""
