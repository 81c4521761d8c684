"""How wrong an estimate may be, judged by simulations that resemble the real samples."""
