"""`-m local`: a model fetched once, and served by an embedded llama.cpp for as long as Longrein runs."""
