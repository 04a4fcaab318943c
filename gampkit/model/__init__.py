"""What makes the data: channels, priors and designs."""
