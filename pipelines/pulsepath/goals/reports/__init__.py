"""What people report as having got in the way of exercise."""
