CREATE TABLE `classes` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`title` text NOT NULL,
	`capacity` integer NOT NULL,
	`photo_id` text,
	FOREIGN KEY (`photo_id`) REFERENCES `uploads`(`id`) ON UPDATE no action ON DELETE set null
);
CREATE TABLE `bookings` (
	`class_id` integer NOT NULL,
	`user_id` text NOT NULL,
	`reminded` integer DEFAULT false NOT NULL,
	PRIMARY KEY(`class_id`, `user_id`),
	FOREIGN KEY (`class_id`) REFERENCES `classes`(`id`) ON UPDATE no action ON DELETE cascade,
	FOREIGN KEY (`user_id`) REFERENCES `users`(`id`) ON UPDATE no action ON DELETE cascade
);
