"""What a request is and means, whichever task it is for."""
