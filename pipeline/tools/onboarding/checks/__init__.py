"""What `doctor` checks. Each public function takes the `Site`, and yields what is wrong with one topic."""
