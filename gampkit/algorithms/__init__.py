"""The estimators at finite d, and the tests of fit. Nothing here ever sees the true x."""
