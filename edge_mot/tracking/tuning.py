TUNING = dict(q_x=0.5, q_y=0.12, q_w=0.3, q_h=0.12, r_x=0.06, r_y=0.025, r_w=0.09, r_h=0.04, v_x=1.5, v_y=0.3, v_size=0.2,
    memory=2.0, size_memory=0.5, memory_adapt=0.5, square=0.3, nsa=3.0, robust=0.05, occluded_noise=0.5,
    adapt_q=2.0, adapt_r=0.1, adapt_target=0.4, adapt_track=1.0, q_floor=0.1, speed_adapt=1.0,
    widen=0.7, vertical=1.5, min_gain=0.1, weak_cost=0.3, score_cost=0.15, lost_cost=0.03, lost_flat=0.02, tentative_cost=0.08, class_cost=0.25,
    likelihood=0.01, spread_cost=0.05, score_rate=0.6, size_cost=0.1, lost_weak=0.1,
    neighbour_reach=4.0, neighbour_prior=2.0, neighbour_rematch=0.8, neighbour_carry=0.3, neighbour_absorb=0.1,
    confirm_base=0.65, confirm_need=0.3, birth_overlap=0.7, birth_overlap_cost=0.3, border_bonus=0.05, tentative_seconds=0.1,
    hidden_cover=0.4, hidden_sigma=0.25, hidden_hits=5, hidden_score=0.15, hidden_free=0.04, slow_life=0.5, blend=0.3, blend_size=0.3,
    rho_blend=0, rho_q=0, rho_r=0, rho0=0.4, blend_weak=1, back_gate=0, back_reach=2, back_look=0, back_size=3, look_mid=0.3, look_lost=0, direction=0, open_cost=0, foot=0, unsure=0.05, shared=0, gate_pos=13.3, leap=3.5, look=0, look_rate=0, look_gate=0, look_weak=0, look_life=0, show_score=0.1, young_life=0.3, typical_rate=0.1, depth=0.2)
