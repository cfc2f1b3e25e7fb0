"""Random drawn scenes with exact truth. No real picture goes into them."""
