"""A simulated month of ratings, and what each way of using them teaches a model."""
