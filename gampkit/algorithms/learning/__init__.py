"""The paper's method with no channel, no prior and any covariance. All of this goes beyond the paper."""
