mod histories;
mod rules;
mod world;
