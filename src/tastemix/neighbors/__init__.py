"""The method and theorems of "What's Your Choice?" (Ammar, Oh, Shah and Voloch 2014)."""
