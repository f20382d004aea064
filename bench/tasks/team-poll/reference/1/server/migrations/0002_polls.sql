CREATE TABLE `polls` (
	`id` text PRIMARY KEY NOT NULL,
	`question` text NOT NULL,
	`choices` text NOT NULL
);
CREATE TABLE `votes` (
	`poll_id` text NOT NULL,
	`voter` text NOT NULL,
	`choice` integer NOT NULL,
	PRIMARY KEY(`poll_id`, `voter`),
	FOREIGN KEY (`poll_id`) REFERENCES `polls`(`id`) ON UPDATE no action ON DELETE no action
);
