"""perfmodel's pages. Each has a module that writes it, a subject, and a folder of sections."""
