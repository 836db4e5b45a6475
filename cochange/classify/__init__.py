"""What each file is for and what each commit does, and the settings that correct both."""
