;; SPDX-License-Identifier: GPL-3.0-or-later
(define (depth n) (if (< n 2) 1 (+ (depth (- n 1)) (depth (- n 2)))))

(let rounds ((round 0))
  (sort (map (lambda (n) (modulo (* round (depth n)) 101)) (iota 9 8)) <)
  (when (= round 200) (display "ready\n") (force-output))
  (rounds (+ round 1)))
