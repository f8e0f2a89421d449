"""Reading PDF files. The layout works on placed words, so it serves scans and photos too."""
