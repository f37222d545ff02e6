"""A folder for each command, with its public function, its result type and its view."""
