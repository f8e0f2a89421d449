"""`-m local`: a model that is fetched once, and served by one llama.cpp server which all of a user's commands share."""
