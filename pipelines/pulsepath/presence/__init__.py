"""Who was really there: what people did themselves, and which days were observed."""
