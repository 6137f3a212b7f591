SELECT CAST(date_trunc('week', {{ since }}) AS DATE)
