/*M!999999\- enable the sandbox mode */
DROP TABLE IF EXISTS `orders`;
CREATE TABLE `orders` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `key` varchar(20) CHARACTER SET latin1 COLLATE latin1_bin NOT NULL DEFAULT 'a\\b''c' COMMENT 'it''s \\',
  `c` int(5) unsigned zerofill DEFAULT NULL,
  `total` decimal(10,2) DEFAULT 1.50,
  `ok` tinyint(1) DEFAULT 1,
  `b` bit(1) DEFAULT b'1',
  `b8` bit(8) DEFAULT b'101',
  `e` enum('a','b\\') DEFAULT 'a',
  `s` set('x') DEFAULT NULL,
  `y` year(4) DEFAULT NULL,
  `date` date DEFAULT '0000-00-00',
  `at` timestamp(6) NULL DEFAULT current_timestamp(6) ON UPDATE current_timestamp(6),
  `f` float(7,2) DEFAULT NULL,
  `j` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT NULL CHECK (json_valid(`j`)),
  `g` int(11) GENERATED ALWAYS AS (`total` * 2) VIRTUAL,
  `t` text DEFAULT NULL,
  `k` int(11) DEFAULT NULL,
  `p` point NOT NULL,
  `bl` blob DEFAULT 'x',
  `u` uuid DEFAULT uuid(),
  `inv` int(11) INVISIBLE DEFAULT NULL,
  PRIMARY KEY (`id`,`key`(5)) USING BTREE,
  UNIQUE KEY `c` (`c`),
  KEY `date` (`date`),
  KEY `t` (`t`(10)),
  SPATIAL KEY `p` (`p`),
  KEY `k` (`k`),
  FULLTEXT KEY `t_2` (`t`),
  CONSTRAINT `orders_ibfk_1` FOREIGN KEY (`k`) REFERENCES `c` (`id`) ON DELETE CASCADE,
  CONSTRAINT `CONSTRAINT_1` CHECK (`total` > 0)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci ROW_FORMAT=DYNAMIC COMMENT='x\\';
LOCK TABLES `orders` WRITE;
UNLOCK TABLES;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`root`@`localhost`*/ /*!50003 trigger tr before insert on orders for each row set new.c=1
*/;;
DELIMITER ;
