"""With few runs no one kernel can be trusted, so many are drawn from their posterior."""
