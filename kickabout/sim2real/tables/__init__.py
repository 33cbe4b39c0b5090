"""Tables in text files, as people and spreadsheets save them."""
