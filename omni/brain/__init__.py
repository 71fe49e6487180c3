"""What thinks around the model: the planner, the critic, memory and skills."""
