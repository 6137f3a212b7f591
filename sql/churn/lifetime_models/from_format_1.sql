SELECT *, if(segment = 'all', 'all', 'segment') AS breakdown FROM published.lifetime_models
