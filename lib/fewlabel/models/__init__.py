"""What a fit leaves behind to label new rows with."""
