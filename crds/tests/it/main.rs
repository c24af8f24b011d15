mod generated;
mod reading;
mod reference;
