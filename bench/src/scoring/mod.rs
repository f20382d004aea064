//! Tasks, scores and reports. Pure: `running` reads the files, and drives the stack and the browser.

pub mod compare;
pub mod fault;
pub mod page;
pub mod report;
pub mod rubric;
pub mod score;
pub mod statistics;
pub mod step;
pub mod task;
pub mod trajectory;
