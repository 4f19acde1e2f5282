"""What an observer sees: the parts that both back ends share."""
