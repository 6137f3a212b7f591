-- Bounded in steps, since sessions may be very long.
SELECT screens, fold FROM navigation_sample
QUALIFY sum(len(screens)) OVER (ORDER BY draw) - len(screens) < 300000
ORDER BY draw
