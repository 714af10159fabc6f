"""The comment formats that we share with other tools. They are read into ordinary values, and written from them."""
