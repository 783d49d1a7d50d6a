"""The door that every public function passes, and the functions and rules that only pad."""
