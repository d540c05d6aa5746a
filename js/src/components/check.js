// The blocks of the Check view. Each export draws the kind of block that has its name.

export {};
