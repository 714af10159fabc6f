"""The GraphQL API. A node is a dict of its fields; a costly field is a function of its arguments."""
