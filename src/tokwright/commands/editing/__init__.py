"""What `equalize` and `trim` share: the way from a changed vocabulary to a folder and a report."""
