mod generated;
mod reading;
