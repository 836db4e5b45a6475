"""The report on benchmark results across a history: events by cost, their series and suspects."""
