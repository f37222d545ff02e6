"""The real libraries, which define the right ids. Only this package knows their objects."""
