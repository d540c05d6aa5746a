// The blocks of the Cohorts view. Each export draws the kind of block that has its name.

export {};
