"""A package, so that no installed one of this name hides it from the papers' scripts."""
