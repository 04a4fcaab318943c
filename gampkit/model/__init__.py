"""What makes the data: priors, channels and Gaussian designs."""
