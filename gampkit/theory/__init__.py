"""The limits as d -> inf, one file for each result. Nothing here touches a matrix."""
