"""The limits at d = infinity. Nothing here touches a matrix."""
