//! The float and integer methods of the kernel language.

mod accuracy;
mod devices;
mod floats;
mod integers;
mod precise;
mod samples;
mod values;
