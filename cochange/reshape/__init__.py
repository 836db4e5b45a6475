"""From a History to a narrower or coarser History, which every analysis accepts."""
