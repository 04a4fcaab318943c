"""Theory against simulation: sweeps, limit checks, figures and the notebook runner."""
