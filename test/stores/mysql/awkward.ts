/** A schema with what makes a copy or a reset hard. `shop` is its name in the file. */
export const AWKWARD = String.raw`
CREATE DATABASE IF NOT EXISTS shop CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci;
USE shop;
CREATE TABLE users (
  id int AUTO_INCREMENT PRIMARY KEY, name varchar(40) NOT NULL UNIQUE, score float, photo blob, extra json,
  loud varchar(40) AS (upper(name)) STORED, secret int DEFAULT 1 INVISIBLE,
  seen timestamp(6) DEFAULT current_timestamp(6) ON UPDATE current_timestamp(6)
) AUTO_INCREMENT = 50;
CREATE TABLE orders (
  id int AUTO_INCREMENT PRIMARY KEY, user int, total decimal(8, 2) CHECK (total >= 0),
  FOREIGN KEY (user) REFERENCES shop.users (id) ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE TABLE log (line text, weight float); # no key; and a comment with a ' in it
CREATE TABLE old (id int AUTO_INCREMENT PRIMARY KEY, word varchar(9) CHARACTER SET latin1) ENGINE = MyISAM;
CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (5), PARTITION high VALUES LESS THAN MAXVALUE);
CREATE TABLE blue (id int PRIMARY KEY, n int);
CREATE TABLE green (id int PRIMARY KEY, n int);
CREATE TABLE ${'`no ``rows?`'} (id bigint AUTO_INCREMENT PRIMARY KEY);
CREATE VIEW totals AS SELECT user, sum(total) AS total FROM shop.orders GROUP BY user;
CREATE VIEW big AS SELECT * FROM totals WHERE total > 5--1;
CREATE TRIGGER noted AFTER INSERT ON orders FOR EACH ROW BEGIN
  IF NEW.total > 0 THEN INSERT INTO log VALUES (CASE WHEN NEW.total > 9 THEN 'big;' ELSE 'é' END, 0.1234567); END IF;
END;
CREATE TRIGGER earlier AFTER INSERT ON orders FOR EACH ROW PRECEDES noted INSERT INTO log VALUES ('first', NULL);
DELIMITER $$
CREATE DEFINER = someone@elsewhere TRIGGER kept BEFORE DELETE ON orders FOR EACH ROW BEGIN
  SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'orders stay';
END$$
CREATE FUNCTION people() RETURNS int READS SQL DATA BEGIN RETURN (SELECT count(*) FROM shop.users); END $$
DELIMITER ;
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM log;
INSERT INTO users (name, score, photo, extra) VALUES ('ann', 0.1234567, X'00FF275C80', '{"a": 1.0}'), ('it\'s 😀', NULL, '', NULL);
INSERT INTO orders (user, total) VALUES (50, 10), (51, 2), (51, 3);
INSERT INTO old (word) VALUES ('é'), ('b'), ('c');
INSERT INTO parted VALUES (1), (9);
INSERT INTO blue VALUES (1, 1);
INSERT INTO green VALUES (1, 2);
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
INSERT INTO users (id, name, seen) VALUES (0, 'zero', '0000-00-00');
`

/** What a test may do to it. */
export const CHANGES = {
  writes:
    'INSERT INTO orders (user, total) VALUES (50, 1); UPDATE users SET secret = 2; INSERT INTO `no ``rows?` VALUES ()',
  cascades: 'UPDATE users SET id = 7 WHERE id = 50; DELETE FROM users WHERE id = 51',
  'values that compare as equal':
    "UPDATE users SET name = 'ANN ', seen = seen WHERE id = 50; UPDATE log SET weight = 0.1234568 WHERE weight",
  'a rolled-back insert': "BEGIN; INSERT INTO users (name) VALUES ('gone'); ROLLBACK",
  'rows in another order': "DELETE FROM old WHERE id < 3; INSERT INTO old VALUES (1, 'é'), (2, 'b')",
  TRUNCATE: 'TRUNCATE orders; TRUNCATE blue; ALTER TABLE parted TRUNCATE PARTITION low',
  'tables that change places': 'RENAME TABLE blue TO spare, green TO blue, spare TO green',
  'a column dropped and added again': 'ALTER TABLE blue DROP n; ALTER TABLE blue ADD n int',
  'a renamed parent': 'RENAME TABLE users TO folk',
  'other DDL': `ALTER TABLE orders ADD note text; DROP VIEW totals; DROP FUNCTION people; DROP EVENT nightly;
    CREATE TABLE more (user int, FOREIGN KEY (user) REFERENCES users (id)); CREATE PROCEDURE nothing() DO 1;
    ALTER DATABASE CHARACTER SET latin1`,
  'a dropped trigger': 'DROP TRIGGER earlier',
}
